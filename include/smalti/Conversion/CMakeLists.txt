smalti_tablegen(TilePasses.td TilePasses.h.inc -gen-pass-decls -name TileLowering)
