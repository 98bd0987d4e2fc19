// The enumerations of the simt dialect. They are stored as i32 attributes, so
// their numbers are part of the generic form and never change.

#ifndef SMALTI_DIALECT_SIMT_SIMTENUMS_TD
#define SMALTI_DIALECT_SIMT_SIMTENUMS_TD

include "mlir/IR/EnumAttr.td"

class Simt_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::smalti::simt";
}

def Simt_MemoryOrder : Simt_Enum<"MemoryOrder", "memory order", [
  I32EnumAttrCase<"Weak", 0, "weak">,
  I32EnumAttrCase<"Relaxed", 1, "relaxed">,
  I32EnumAttrCase<"Acquire", 2, "acquire">,
  I32EnumAttrCase<"Release", 3, "release">,
  I32EnumAttrCase<"AcqRel", 4, "acq_rel">
]>;

def Simt_MemoryScope : Simt_Enum<"MemoryScope", "memory scope", [
  I32EnumAttrCase<"Block", 0, "block">,
  I32EnumAttrCase<"Cluster", 1, "cluster">,
  I32EnumAttrCase<"Device", 2, "device">,
  I32EnumAttrCase<"System", 3, "system">
]>;

def Simt_AtomicKind : Simt_Enum<"AtomicKind", "atomic operation", [
  I32EnumAttrCase<"Add", 0, "add">,
  I32EnumAttrCase<"FAdd", 1, "fadd">,
  I32EnumAttrCase<"SMin", 2, "smin">,
  I32EnumAttrCase<"SMax", 3, "smax">,
  I32EnumAttrCase<"UMin", 4, "umin">,
  I32EnumAttrCase<"UMax", 5, "umax">,
  I32EnumAttrCase<"FMin", 6, "fmin">,
  I32EnumAttrCase<"FMax", 7, "fmax">,
  I32EnumAttrCase<"And", 8, "and">,
  I32EnumAttrCase<"Or", 9, "or">,
  I32EnumAttrCase<"Xor", 10, "xor">,
  I32EnumAttrCase<"Xchg", 11, "xchg">,
  I32EnumAttrCase<"Cas", 12, "cas">,
  I32EnumAttrCase<"Inc", 13, "inc">,
  I32EnumAttrCase<"Dec", 14, "dec">
]>;

def Simt_SpecialRegister : Simt_Enum<"SpecialRegister", "special register", [
  I32EnumAttrCase<"ThreadX", 0, "thread_x">,
  I32EnumAttrCase<"ThreadY", 1, "thread_y">,
  I32EnumAttrCase<"ThreadZ", 2, "thread_z">,
  I32EnumAttrCase<"BlockX", 3, "block_x">,
  I32EnumAttrCase<"BlockY", 4, "block_y">,
  I32EnumAttrCase<"BlockZ", 5, "block_z">,
  I32EnumAttrCase<"BlockDimX", 6, "block_dim_x">,
  I32EnumAttrCase<"BlockDimY", 7, "block_dim_y">,
  I32EnumAttrCase<"BlockDimZ", 8, "block_dim_z">,
  I32EnumAttrCase<"GridDimX", 9, "grid_dim_x">,
  I32EnumAttrCase<"GridDimY", 10, "grid_dim_y">,
  I32EnumAttrCase<"GridDimZ", 11, "grid_dim_z">,
  I32EnumAttrCase<"ClusterRank", 12, "cluster_rank">,
  I32EnumAttrCase<"Lane", 13, "lane">,
  I32EnumAttrCase<"DynamicSharedBytes", 14, "dynamic_shared_bytes">,
  I32EnumAttrCase<"ClusterDimX", 15, "cluster_dim_x">,
  I32EnumAttrCase<"ClusterDimY", 16, "cluster_dim_y">,
  I32EnumAttrCase<"ClusterDimZ", 17, "cluster_dim_z">,
  I32EnumAttrCase<"Multiprocessors", 18, "multiprocessors">
]>;

def Simt_FenceKind : Simt_Enum<"FenceKind", "proxy fence", [
  I32EnumAttrCase<"AsyncShared", 0, "async_shared">,
  I32EnumAttrCase<"AsyncAll", 1, "async_all">,
  I32EnumAttrCase<"MbarrierInit", 2, "mbarrier_init">
]>;

def Simt_ShuffleKind : Simt_Enum<"ShuffleKind", "shuffle pattern", [
  I32EnumAttrCase<"Idx", 0, "idx">,
  I32EnumAttrCase<"Xor", 1, "xor">,
  I32EnumAttrCase<"Up", 2, "up">,
  I32EnumAttrCase<"Down", 3, "down">
]>;

def Simt_CacheHint : Simt_Enum<"CacheHint", "cache operator", [
  I32EnumAttrCase<"None", 0, "none">,
  I32EnumAttrCase<"Ca", 1, "ca">,
  I32EnumAttrCase<"Cg", 2, "cg">,
  I32EnumAttrCase<"Cs", 3, "cs">,
  I32EnumAttrCase<"Lu", 4, "lu">,
  I32EnumAttrCase<"Cv", 5, "cv">,
  I32EnumAttrCase<"Wb", 6, "wb">,
  I32EnumAttrCase<"Wt", 7, "wt">
]>;

def Simt_VoteKind : Simt_Enum<"VoteKind", "vote", [
  I32EnumAttrCase<"All", 0, "all">,
  I32EnumAttrCase<"Any", 1, "any">,
  I32EnumAttrCase<"Uni", 2, "uni">,
  I32EnumAttrCase<"Ballot", 3, "ballot">
]>;

def Simt_BarrierReduction : Simt_Enum<"BarrierReduction", "barrier reduction", [
  I32EnumAttrCase<"Count", 0, "count">,
  I32EnumAttrCase<"And", 1, "and">,
  I32EnumAttrCase<"Or", 2, "or">
]>;

def Simt_GridDependencyKind
    : Simt_Enum<"GridDependencyKind", "grid dependency control", [
  I32EnumAttrCase<"Wait", 0, "wait">,
  I32EnumAttrCase<"LaunchDependents", 1, "launch_dependents">
]>;

def Simt_MmaType : Simt_Enum<"MmaType", "tensor core element type", [
  I32EnumAttrCase<"F16", 0, "f16">,
  I32EnumAttrCase<"BF16", 1, "bf16">,
  I32EnumAttrCase<"TF32", 2, "tf32">,
  I32EnumAttrCase<"E4M3", 3, "e4m3">,
  I32EnumAttrCase<"E5M2", 4, "e5m2">,
  I32EnumAttrCase<"S8", 5, "s8">,
  I32EnumAttrCase<"U8", 6, "u8">,
  I32EnumAttrCase<"F64", 7, "f64">
]>;

def Simt_FloatKind : Simt_Enum<"FloatKind", "floating-point operation", [
  I32EnumAttrCase<"Add", 0, "add">,
  I32EnumAttrCase<"Sub", 1, "sub">,
  I32EnumAttrCase<"Mul", 2, "mul">,
  I32EnumAttrCase<"Div", 3, "div">,
  I32EnumAttrCase<"Fma", 4, "fma">,
  I32EnumAttrCase<"Sqrt", 5, "sqrt">,
  I32EnumAttrCase<"Rsqrt", 6, "rsqrt">,
  I32EnumAttrCase<"Exp", 7, "exp">,
  I32EnumAttrCase<"Exp2", 8, "exp2">,
  I32EnumAttrCase<"Tanh", 9, "tanh">,
  I32EnumAttrCase<"Min", 10, "min">,
  I32EnumAttrCase<"Max", 11, "max">
]>;

def Simt_Rounding : Simt_Enum<"Rounding", "rounding mode", [
  I32EnumAttrCase<"Nearest", 0, "nearest">,
  I32EnumAttrCase<"Zero", 1, "zero">,
  I32EnumAttrCase<"Down", 2, "down">,
  I32EnumAttrCase<"Up", 3, "up">,
  I32EnumAttrCase<"Approx", 4, "approx">,
  I32EnumAttrCase<"Full", 5, "full">
]>;

#endif // SMALTI_DIALECT_SIMT_SIMTENUMS_TD
