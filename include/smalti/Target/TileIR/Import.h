// Reads the bytecode of NVIDIA's Tile IR into the tile dialect.

#ifndef SMALTI_TARGET_TILEIR_IMPORT_H
#define SMALTI_TARGET_TILEIR_IMPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace smalti::tileir {

/// The versions that can be read are 13.1 up to 13.4.
inline constexpr unsigned majorVersion = 13, newestMinorVersion = 4;

/// On a pointer parameter: Tile IR's name of what it points to.
inline constexpr llvm::StringLiteral pointeeAttrName = "tile.pointee";

/// Whether `content` starts as bytecode does, and so is not text.
bool isBytecode(llvm::StringRef content);

/// Gives a verified module for `arch`, whose hints it takes. Returns null after
/// reporting an error, which names the file `sourceName`.
mlir::OwningOpRef<mlir::ModuleOp> importBytecode(llvm::StringRef content,
                                                 llvm::StringRef sourceName,
                                                 llvm::StringRef arch,
                                                 mlir::MLIRContext *context);

} // namespace smalti::tileir

#endif // SMALTI_TARGET_TILEIR_IMPORT_H
