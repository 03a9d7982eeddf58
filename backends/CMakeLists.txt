# A missing symbol should stop the build, not the loading. Clang's sanitizers leave some out.
add_link_options($<$<LINK_LANG_AND_ID:CXX,GNU>:LINKER:--no-undefined>)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${KEYRAIL_PLUGIN_OUTPUT_DIRECTORY})

# keyrail_backend_needs("PACKAGE options"...) finds each, or else leaves the calling folder's backend out.
macro(keyrail_backend_needs)
  foreach(request ${ARGN})
    separate_arguments(request)
    list(GET request 0 package)
    find_package(${request} QUIET)
    if(NOT ${package}_FOUND)
      cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME backend)
      message(WARNING "The ${backend} backend is left out, since ${package} was not found")
      return()
    endif()
  endforeach()
endmacro()

add_subdirectory(cpu)
add_subdirectory(reference)
add_subdirectory(gpu)
add_subdirectory(opencl)
add_subdirectory(vulkan)
add_subdirectory(mpi)
