"""How much damage errorpair-scan and syscall-classify think worth naming."""

DAMAGE_EXCESS = 3e-4  # Picard's Q38; libraries under its Q35 are commonly held to be damaged
END_EXCESS = 0.01  # authentic ancient DNA has several percent at its very end
