find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(fashion_mnist
  fashion_mnist/main.cpp fashion_mnist/dataset.cpp fashion_mnist/progress_bar.cpp)
target_link_libraries(fashion_mnist PRIVATE keyrail::keyrail CLI11::CLI11 fmt::fmt ZLIB::ZLIB)
# CLI11 is slow to optimize, and the library does the work.
set_source_files_properties(fashion_mnist/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
