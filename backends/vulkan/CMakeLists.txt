find_package(Boost REQUIRED CONFIG)
find_package(Vulkan 1.3 REQUIRED)
# glslang's package uses these two without finding them.
find_package(Threads REQUIRED)
find_package(SPIRV-Tools-opt REQUIRED)
find_package(glslang CONFIG REQUIRED)

keyrail_add_plugin(vulkan
  adapter.cpp api.cpp buffer.cpp compiler.cpp plugin.cpp queue.cpp replay.cpp spirv.cpp
  vulkan_device.cpp)
# Vulkan's structures are meant to be named in part, with the rest zero.
target_compile_options(keyrail_vulkan PRIVATE -Wno-missing-field-initializers)
target_link_libraries(keyrail_vulkan PRIVATE
  keyrail_gpu Boost::headers Vulkan::Vulkan glslang::SPIRV glslang::glslang glslang::glslang-default-resource-limits)
