# The simulator of the web page: core.js and core.wasm, which Vite puts inside it.
add_executable(core sim/web/core.cpp)
target_link_libraries(core PRIVATE clustersim_cli embind)
# The default stack of 64 kB overflows. The page's security policy forbids eval. Binaryen is a little older
# than Emscripten expects.
target_link_options(core PRIVATE -sSTACK_SIZE=8MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=2GB -sENVIRONMENT=worker
                                 -sDYNAMIC_EXECUTION=0 -sINCOMING_MODULE_JS_API=instantiateWasm,locateFile --no-entry
                                 -sMODULARIZE -Wno-version-check)

# These take little of the time and much of the file, so they are compiled for size.
foreach(layer model_configs import batch cli)
  target_compile_options(clustersim_${layer} PRIVATE -Oz)
endforeach()
