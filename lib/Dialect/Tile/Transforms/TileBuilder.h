// Builds arithmetic on tiles and scalars alike, for the rewrites that write one
// op as others.

#ifndef SMALTI_DIALECT_TILE_TRANSFORMS_TILEBUILDER_H
#define SMALTI_DIALECT_TILE_TRANSFORMS_TILEBUILDER_H

#include "smalti/Dialect/Tile/TileDialect.h"

namespace smalti::tile {

using Shape = llvm::SmallVector<int64_t>;
using Values = llvm::SmallVector<mlir::Value>;

/// `shape`, with `extents` in place of that of `axis`.
Shape splitAxis(llvm::ArrayRef<int64_t> shape, unsigned axis,
                llvm::ArrayRef<int64_t> extents);

class TileBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  /// A scalar, or a tile of equal elements.
  mlir::Value integer(mlir::Type type, int64_t value);
  mlir::Value real(mlir::Type type, double value);

  template <typename OpT> mlir::Value apply(mlir::Value x, mlir::Value y) {
    return OpT::create(*this, x, y);
  }
  template <typename OpT> mlir::Value apply(mlir::Value x, int64_t y) {
    return apply<OpT>(x, integer(x.getType(), y));
  }
  /// Converts the elements of `x` to `element`, unless they are that already.
  template <typename OpT> mlir::Value cast(mlir::Value x, mlir::Type element) {
    mlir::Type type = withElement(x.getType(), element);
    return type == x.getType() ? x : OpT::create(*this, type, x);
  }
  mlir::Value compare(mlir::arith::CmpIPredicate how, mlir::Value x,
                      mlir::Value y) {
    return mlir::arith::CmpIOp::create(*this, how, x, y);
  }
  mlir::Value compare(mlir::arith::CmpIPredicate how, mlir::Value x,
                      int64_t y) {
    return compare(how, x, integer(x.getType(), y));
  }
  mlir::Value compare(mlir::arith::CmpFPredicate how, mlir::Value x,
                      mlir::Value y) {
    return mlir::arith::CmpFOp::create(*this, how, x, y);
  }
  mlir::Value select(mlir::Value condition, mlir::Value x, mlir::Value y) {
    return mlir::arith::SelectOp::create(*this, condition, x, y);
  }

  /// The elements' bits as integers, and back. A tf32 has those of an f32.
  mlir::Value toBits(mlir::Value x);
  mlir::Value fromBits(mlir::Value bits, mlir::Type element);

  mlir::Value reshape(mlir::Value x, llvm::ArrayRef<int64_t> shape);
  mlir::Value broadcast(mlir::Value x, llvm::ArrayRef<int64_t> shape);
  /// The positions along `axis` of `shape`, with extent one elsewhere.
  mlir::Value count(llvm::ArrayRef<int64_t> shape, unsigned axis);

  Values reduce(
      mlir::ValueRange sources, unsigned axis,
      llvm::function_ref<Values(mlir::ValueRange, mlir::ValueRange)> combine);
  template <typename OpT> mlir::Value reduce(mlir::Value x, unsigned axis) {
    return reduce(x, axis, [&](mlir::ValueRange a, mlir::ValueRange b) {
      return Values{apply<OpT>(a[0], b[0])};
    })[0];
  }

private:
  mlir::Value fill(mlir::Type type, mlir::TypedAttr element);
};

} // namespace smalti::tile

#endif // SMALTI_DIALECT_TILE_TRANSFORMS_TILEBUILDER_H
