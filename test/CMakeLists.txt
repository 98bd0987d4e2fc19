# Configures lit, and builds every file under unit/ into one test program.
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

find_package(GTest REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(smalti-unit-tests EXCLUDE_FROM_ALL
  ${PROJECT_BINARY_DIR}/Empty.cpp ${sources})
target_link_libraries(smalti-unit-tests PRIVATE
  smalti-internals smalti-runtime GTest::gmock GTest::gtest_main)
target_precompile_headers(smalti-unit-tests REUSE_FROM smalti-pch)
add_dependencies(smalti-unit-tests smalti-generated)
# A program would be compiled with -fPIE, but the precompiled header has -fPIC.
set_target_properties(smalti-unit-tests PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(smalti-unit-tests PRIVATE -fPIC)

# The fuzzer has its own copy of the importer, instrumented.
option(SMALTI_FUZZ "Build smalti-fuzz-tile-ir with libFuzzer" OFF)
if(SMALTI_FUZZ)
  file(GLOB importer ${PROJECT_SOURCE_DIR}/lib/Target/TileIR/*.cpp)
  add_executable(smalti-fuzz-tile-ir fuzz/TileIR.cpp ${importer}
    $<FILTER:$<TARGET_PROPERTY:smalti-internals,INTERFACE_SOURCES>,EXCLUDE,/TileIR/>)
  target_link_libraries(smalti-fuzz-tile-ir PRIVATE smalti-pch)
  target_compile_options(smalti-fuzz-tile-ir PRIVATE -fsanitize=fuzzer,address)
  # The usual options would hide the sanitizer's allocator from the C++ library.
  set_target_properties(smalti-fuzz-tile-ir PROPERTIES
    LINK_OPTIONS -fsanitize=fuzzer,address)
  target_precompile_headers(smalti-fuzz-tile-ir PRIVATE
    $<TARGET_PROPERTY:smalti-pch,PRECOMPILE_HEADERS>)
  add_dependencies(smalti-fuzz-tile-ir smalti-generated)
endif()
