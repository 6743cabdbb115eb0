"""The causes of false alleles, one in each module. `miscall.model.cause` says what they must tell."""
