find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(fashion_mnist
  fashion_mnist/main.cpp fashion_mnist/dataset.cpp fashion_mnist/progress_bar.cpp)
target_link_libraries(fashion_mnist PRIVATE keyrail::keyrail CLI11::CLI11 fmt::fmt ZLIB::ZLIB)
add_executable(resnet18 resnet18/main.cpp fashion_mnist/dataset.cpp)
target_link_libraries(resnet18 PRIVATE keyrail::keyrail CLI11::CLI11 fmt::fmt ZLIB::ZLIB)
add_executable(gpt gpt/main.cpp)
target_link_libraries(gpt PRIVATE keyrail::keyrail CLI11::CLI11 fmt::fmt)
# CLI11 is slow to optimize, and the library does the work.
set_source_files_properties(fashion_mnist/main.cpp gpt/main.cpp resnet18/main.cpp
  PROPERTIES COMPILE_OPTIONS -O0)

foreach(name custom_operator per_sample_gradients pinn)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE keyrail::keyrail fmt::fmt)
endforeach()
