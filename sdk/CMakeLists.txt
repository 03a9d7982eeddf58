add_library(keyrail_sdk INTERFACE)
add_library(keyrail::sdk ALIAS keyrail_sdk)
set_target_properties(keyrail_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(keyrail_sdk INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

include(cmake/KeyrailPlugin.cmake)
