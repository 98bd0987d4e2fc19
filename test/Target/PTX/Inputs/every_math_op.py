"""Prints one kernel for each float type, with every math op and float_op on it."""

UNARY = """absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2
expm1 floor log log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"""
BINARY = """math.atan2 math.copysign math.powf arith.addf arith.subf arith.mulf arith.divf
arith.remf arith.maxnumf arith.minnumf arith.maximumf arith.minimumf"""
ROUNDED = {"add": 2, "sub": 2, "mul": 2, "div": 2, "fma": 3, "sqrt": 1}
UNROUNDED = {"rsqrt": 1, "exp": 1, "exp2": 1, "tanh": 1, "min": 2, "max": 2}
WIDTHS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}


def expressions(t: str) -> list[tuple[str, str]]:
    """Each op on %x, %y, %z or an integer, with its result's type."""
    ops = [f"math.{name} %x" for name in UNARY.split()]
    ops += [f"{name} %x, %y" for name in BINARY.split()]
    ops += ["math.fma %x, %y, %z", "arith.negf %x"]
    for kind, arity in (ROUNDED | UNROUNDED).items():
        modes = ["nearest", "approx", "full"]
        modes += ["zero", "down", "up"] if kind in ROUNDED else []
        operands = ", ".join(["%x", "%y", "%z"][:arity])
        ops += [
            f"simt.float_op {kind} {operands} rounding {mode} {flush}"
            for mode in modes
            for flush in ("", "flush")
        ]
    rows = [(f"{op} : {t}", t) for op in ops]
    for other, width in WIDTHS.items():
        if width != WIDTHS[t]:
            cast = "extf" if width > WIDTHS[t] else "truncf"
            rows.append((f"arith.{cast} %x : {t} to {other}", other))
    for i in ("i8", "i16", "i32", "i64"):
        for sign in "su":
            rows.append((f"arith.fpto{sign}i %x : {t} to {i}", i))
            rows.append((f"arith.{sign}itofp %{i} : {i} to {t}", t))
    return rows


for t in WIDTHS:
    print(f"""func.func @math_{t}(%out: !llvm.ptr<1>, %x: {t}, %y: {t}, %z: {t},
    %i8: i8, %i16: i16, %i32: i32, %i64: i64)
    attributes {{simt.kernel = #simt.launch<threads = 32>}} {{""")
    for index, (op, result) in enumerate(expressions(t)):
        print(f"  %{index} = {op}\n  simt.store %{index}, %out order relaxed : {result}")
    for test in ("isnan", "isinf", "isfinite"):
        print(f"  %{test} = math.{test} %x : {t}\n  simt.store %x, %out if %{test} : {t}")
    print("  return\n}")
