add_test(NAME Python
  COMMAND ${Python_EXECUTABLE} -m pytest --quiet -p no:cacheprovider -W error ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
