"""The causes of false alleles, one in each module. `model.cause` says what they must tell."""
