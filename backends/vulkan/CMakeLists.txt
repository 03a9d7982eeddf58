# glslang's package uses Threads and SPIRV-Tools-opt without finding them.
keyrail_backend_needs("Boost CONFIG" "Vulkan 1.3" Threads SPIRV-Tools-opt "glslang CONFIG")

keyrail_add_plugin(vulkan
  adapter.cpp api.cpp buffer.cpp compiler.cpp plugin.cpp queue.cpp replay.cpp spirv.cpp
  vulkan_device.cpp)
# Vulkan's structures are meant to be named in part, with the rest zero.
target_compile_options(keyrail_vulkan PRIVATE -Wno-missing-field-initializers)
set_property(SOURCE spirv.cpp PROPERTY COMPILE_OPTIONS -fno-sanitize=vptr)  # glslang has no RTTI
target_link_libraries(keyrail_vulkan PRIVATE
  keyrail_gpu Boost::headers Vulkan::Vulkan glslang::SPIRV glslang::glslang glslang::glslang-default-resource-limits)
