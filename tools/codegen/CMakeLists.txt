find_package(fmt REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)  # before 0.8 the target had no namespace
  add_library(yaml-cpp::yaml-cpp INTERFACE IMPORTED GLOBAL)
  target_link_libraries(yaml-cpp::yaml-cpp INTERFACE ${YAML_CPP_LIBRARIES} yaml-cpp)
endif()

# It runs before the library exists, so it compiles the few parts that they share for itself.
add_executable(keyrail-codegen
  emit_api.cpp emit_derivatives.cpp emit_operators.cpp emit_reference.cpp emit_samples.cpp entry.cpp expand.cpp
  main.cpp text.cpp validate.cpp
  ../../core/dims.cpp ../../core/error.cpp ../../core/suggest.cpp ../../dispatcher/schema.cpp)
target_include_directories(keyrail-codegen PRIVATE ../../core/include ../../dispatcher/include)
target_link_libraries(keyrail-codegen PRIVATE keyrail::sdk fmt::fmt yaml-cpp::yaml-cpp)
target_compile_options(keyrail-codegen PRIVATE -O0)  # everything waits for it to compile
keyrail_precompile(keyrail-codegen <fmt/ranges.h> <yaml-cpp/yaml.h>)
set_target_properties(keyrail-codegen PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
