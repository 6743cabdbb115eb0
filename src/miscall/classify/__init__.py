"""Tell true variants from systematic errors.

Reads become tallies (`pileup`), tallies become evidence (`judging`), and a model turns evidence
into verdicts (`verdicts`). `classifier` joins these steps, and `training` makes the models.
"""
