// Writes integer negation in a form that ptxas compiles correctly.
//
// ptxas 13.0 folds `neg` into the instructions that use its result, and gets
// some of them wrong. It drops the sign of a negated bound when it unrolls a
// loop, and does not wrap a 16-bit `neg` or `abs` that is then extended. It
// reads a subtraction from zero as `neg`, but not a complement and an
// increment. LLVM's code generator makes negations of its own, so this works on
// the text.

#include "Optimize.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace smalti;

static std::string expand(StringRef line) {
  // Inline PTX is left as it is: only LLVM puts a tab after the opcode.
  auto [opcode, operands] = line.split(" \t");
  auto [result, operand] = operands.rtrim(';').split(", ");
  if (opcode.consume_front("\tneg.s"))
    return formatv("\tnot.b{0} \t{1}, {2};\n\tadd.s{0} \t{1}, {1}, 1;", opcode,
                   result, operand);
  if (opcode == "\tabs.s16")
    return ("\t{ .reg .b32 wide; cvt.s32.s16 wide, " + operand +
            "; abs.s32 wide, wide; cvt.u16.u32 " + result + ", wide; }")
        .str();
  return line.str();
}

std::string ptx::expandNegations(StringRef text) {
  std::string result;
  result.reserve(text.size());
  for (StringRef line : split(text.rtrim('\n'), '\n'))
    result.append(expand(line)).push_back('\n');
  return result;
}
