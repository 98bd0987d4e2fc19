// Builds one thread's integer arithmetic, and packs its narrow values.

#ifndef SMALTI_CONVERSION_SCHEDTOSIMT_SCALARBUILDER_H
#define SMALTI_CONVERSION_SCHEDTOSIMT_SCALARBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace smalti::sched {

using Scalars = llvm::SmallVector<mlir::Value, 4>;

/// The type in which a thread holds an element of `type`, a scalar or a
/// tile, or the address of a buffer.
mlir::Type getStorageType(mlir::Type type);

/// How many values of `type` make a 32-bit word; one if they are not packed.
unsigned getValuesPerWord(mlir::Type type);

class ScalarBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Builds at the end of `entry`, which also takes the constants.
  ScalarBuilder(mlir::Location loc, mlir::Block *entry);

  mlir::Value constant(mlir::TypedAttr value);
  mlir::Value constant(mlir::Type type, int64_t value) {
    return constant(getIntegerAttr(type, value));
  }
  mlir::Value i32(int64_t value) { return constant(getI32Type(), value); }

  /// `value` as something plus a constant. The something is null for zero.
  static std::pair<mlir::Value, int64_t> splitConstant(mlir::Value value);

  /// Sums keep their constant part outermost, where it can become the
  /// immediate offset of an access.
  mlir::Value add(mlir::Value x, mlir::Value y);
  mlir::Value add(mlir::Value x, int64_t y) {
    return add(x, constant(x.getType(), y));
  }

  template <typename OpT> mlir::Value apply(mlir::Value x, int64_t y) {
    return createOrFold<OpT>(x, constant(x.getType(), y));
  }
  mlir::Value mul(mlir::Value x, int64_t y) {
    return apply<mlir::arith::MulIOp>(x, y);
  }
  mlir::Value mask(mlir::Value x, int64_t y) {
    return apply<mlir::arith::AndIOp>(x, y);
  }
  mlir::Value flip(mlir::Value x, int64_t y) {
    return apply<mlir::arith::XOrIOp>(x, y);
  }
  mlir::Value shiftRight(mlir::Value x, int64_t y) {
    return apply<mlir::arith::ShRUIOp>(x, y);
  }
  mlir::Value equals(mlir::Value x, int64_t y);
  mlir::Value isBelow(mlir::Value x, int64_t y);
  mlir::Value select(mlir::Value condition, mlir::Value x, mlir::Value y) {
    return createOrFold<mlir::arith::SelectOp>(condition, x, y);
  }
  /// The conjunction of two predicates. Null, in and out, means true.
  mlir::Value both(mlir::Value x, mlir::Value y);

  /// The XOR of the `bases` that the set bits of `input` select.
  mlir::Value applyLinear(mlir::Value input, llvm::ArrayRef<uint32_t> bases);

  /// Runs `body` under `predicate`, which may be null.
  void when(mlir::Value predicate, llvm::function_ref<void()> body);

  /// Narrow values, a whole number of words of them, as i32 words. Others as
  /// they are.
  Scalars packWords(mlir::ValueRange values);
  Scalars unpackWords(mlir::ValueRange words, mlir::Type type);

  /// `values` as the operand of one access, and back.
  mlir::Value join(mlir::ValueRange values);
  mlir::Type getJoinedType(mlir::Type type, unsigned count);
  Scalars split(mlir::Value joined, mlir::Type type);

  mlir::Value bitcast(mlir::Value value, mlir::Type type);

private:
  mlir::Value makeVector(mlir::ValueRange values);
  Scalars takeApart(mlir::Value value);

  mlir::Block *entry;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
  llvm::DenseMap<std::tuple<mlir::Block *, mlir::Value, mlir::Value>,
                 mlir::Value>
      sums;
};

} // namespace smalti::sched

#endif // SMALTI_CONVERSION_SCHEDTOSIMT_SCALARBUILDER_H
