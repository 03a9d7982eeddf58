find_package(Boost 1.74 CONFIG REQUIRED)
find_package(tomlplusplus REQUIRED)

keyrail_add_layer(plugins
  SOURCES
    config_file.cpp configuration.cpp device_choice.cpp discovery.cpp library.cpp plugin.cpp
    plugin_device.cpp registry.cpp settings.cpp text.cpp
  ABOVE keyrail_layer_core
  USES Boost::headers tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
target_compile_definitions(keyrail_layer_plugins PRIVATE BOOST_DLL_USE_STD_FS)

# Nothing links to the CPU plugin, but whoever builds the library will look for it at run time.
add_dependencies(keyrail keyrail_cpu)
