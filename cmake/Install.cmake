# A relocatable prefix: every path in it is relative to the file that holds it.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/keyrail)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set(programs keyrail_cli)
if(TARGET fashion_mnist)
  list(APPEND programs fashion_mnist)
endif()
set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})

set(plugins "")
get_directory_property(backend_folders DIRECTORY backends SUBDIRECTORIES)
foreach(folder IN LISTS backend_folders)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL MODULE_LIBRARY)
      list(APPEND plugins ${target})
    endif()
  endforeach()
endforeach()

# A dependency from outside the system's folders stays where the build found it.
set_target_properties(keyrail ${programs} ${plugins} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
add_custom_target(keyrail_installed_files DEPENDS ${programs} ${plugins})

install(TARGETS keyrail keyrail_sdk keyrail_cli EXPORT keyrail
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
list(REMOVE_ITEM programs keyrail_cli)
install(TARGETS ${programs} RUNTIME)
install(TARGETS ${plugins} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/keyrail)
install(FILES LICENSE TYPE DOC)

get_target_property(header_folders keyrail KEYRAIL_HEADER_FOLDERS)
list(TRANSFORM header_folders APPEND /)
install(DIRECTORY sdk/include/ ${header_folders} TYPE INCLUDE
  PATTERN check.hpp EXCLUDE)  # it needs fmt, and no other header needs it

# The build tree gets the same package, so a backend builds against either.
set(built_package ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cmake/keyrail)
export(EXPORT keyrail NAMESPACE keyrail:: FILE ${built_package}/keyrail-targets.cmake)
install(EXPORT keyrail NAMESPACE keyrail:: FILE keyrail-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${built_package}/keyrail-config-version.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES ${built_package}/keyrail-config-version.cmake DESTINATION ${package_folder})
foreach(file keyrail-config.cmake KeyrailPlugin.cmake plugin.map)
  configure_file(sdk/cmake/${file} ${built_package}/${file} COPYONLY)
  install(FILES sdk/cmake/${file} DESTINATION ${package_folder})
endforeach()

foreach(file keyrail.pc keyrail-sdk.pc)
  configure_file(sdk/cmake/${file}.in ${file} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
