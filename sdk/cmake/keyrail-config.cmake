# Gives the targets keyrail::keyrail, keyrail::sdk and keyrail::cli, and keyrail_add_plugin.
include(${CMAKE_CURRENT_LIST_DIR}/keyrail-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KeyrailPlugin.cmake)
