# Defines smalti-mlir: LLVM's and MLIR's headers and static archives.
#
# A distribution's imported MLIR targets link the shared libLLVM, which would
# clash with the LLVM that Triton, JAX or llvmlite bring into the same process.
find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Smalti needs MLIR 22, but ${MLIR_DIR} holds "
    "${LLVM_VERSION}. Set MLIR_DIR to MLIR 22's lib/cmake/mlir folder.")
endif()

# Sets `result` to the archives of the given MLIR targets and of the MLIR
# targets that they depend on.
function(smalti_mlir_archives result)
  set(pending ${ARGN})
  while(pending)
    list(POP_FRONT pending target)
    if(NOT target IN_LIST seen)
      list(APPEND seen ${target})
      get_target_property(type ${target} TYPE)
      if(type STREQUAL STATIC_LIBRARY)
        list(APPEND archives $<TARGET_FILE:${target}>)
      endif()
      get_target_property(needs ${target} INTERFACE_LINK_LIBRARIES)
      list(TRANSFORM needs REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1")
      list(FILTER needs INCLUDE REGEX "^MLIR.")
      list(APPEND pending ${needs})
    endif()
  endwhile()
  set(${result} ${archives} PARENT_SCOPE)
endfunction()

smalti_mlir_archives(mlir_archives
  MLIRAnalysis MLIRBytecodeWriter MLIROptLib MLIRParser MLIRPass MLIRTransforms
  MLIRArithTransforms MLIRFuncInlinerExtension MLIRFuncTransforms
  MLIRGPUDialect MLIRLLVMIRTransforms MLIRMathTransforms MLIRNVVMDialect
  MLIRSCFTransforms MLIRSCFUtils MLIRTensorDialect MLIRVectorTransforms
  MLIRArithToLLVM MLIRControlFlowToLLVM MLIRFuncToLLVM MLIRIndexToLLVM
  MLIRMathToLibm MLIRMathToLLVM MLIRNVVMToLLVM MLIRReconcileUnrealizedCasts
  MLIRSCFToControlFlow MLIRUBToLLVM MLIRVectorToLLVM
  MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation
  MLIRNVVMToLLVMIRTranslation MLIRTargetLLVMIRExport)
llvm_map_components_to_libnames(llvm_archives
  bitreader bitwriter frontendopenmp ipo irreader linker orcjit passes
  NVPTXCodeGen ${LLVM_NATIVE_ARCH}CodeGen ${LLVM_NATIVE_ARCH}AsmParser)

add_library(smalti-mlir INTERFACE)
target_include_directories(smalti-mlir SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_compile_definitions(smalti-mlir INTERFACE LLVM_BUILD_STATIC)
# The static zstd comes first, so that the shared one goes unused.
target_link_libraries(smalti-mlir INTERFACE
  $<TARGET_NAME_IF_EXISTS:zstd::libzstd_static>
  "$<LINK_GROUP:RESCAN,${mlir_archives}>" ${llvm_archives})
