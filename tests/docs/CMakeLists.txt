# Every ```cpp block in the README and docs/ is a whole program, which must build and exit with 0.
function(add_programs_of page)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  cmake_path(GET page STEM page_name)
  file(READ ${page} text)
  set(rest "${text}")
  set(number 0)
  while(rest MATCHES "\n```cpp\n(.*)")
    set(rest "${CMAKE_MATCH_1}")
    string(FIND "${rest}" "\n```" end)
    string(SUBSTRING "${rest}" 0 ${end} program)

    # Errors then point into the page.
    string(REGEX REPLACE "[^\n]" "" all_lines "${text}")
    string(REGEX REPLACE "[^\n]" "" later_lines "${rest}")
    string(LENGTH "${all_lines}" all)
    string(LENGTH "${later_lines}" later)
    math(EXPR line "${all} - ${later} + 1")

    math(EXPR number "${number} + 1")
    set(name docs_${page_name}_${number})
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#line @line@ \"@page@\"\n@program@\n" @ONLY)
    add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    target_link_libraries(${name} PRIVATE keyrail::keyrail)
    target_compile_options(${name} PRIVATE -O0)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_test(NAME Docs.${page_name}.${number} COMMAND ${name})
  endwhile()
endfunction()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages)
  add_programs_of(${page})
endforeach()

# If this fails, build the target keyrail_reference_page.
add_test(NAME Docs.TheOperatorReferenceIsCurrent COMMAND ${CMAKE_COMMAND} -E compare_files
  ${PROJECT_BINARY_DIR}/ops/generated/reference.md ${PROJECT_SOURCE_DIR}/docs/operator-reference.md)
