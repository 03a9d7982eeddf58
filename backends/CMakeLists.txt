set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${KEYRAIL_PLUGIN_OUTPUT_DIRECTORY})
add_subdirectory(cpu)
add_subdirectory(reference)
