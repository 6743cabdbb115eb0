"""One model of a run, which the scan reports and the other tools apply."""
