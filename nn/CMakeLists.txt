find_package(nlohmann_json 3.11 REQUIRED)

keyrail_add_layer(nn
  SOURCES
    atomic_file.cpp attention.cpp checkpoint.cpp functional_call.cpp layers.cpp loader.cpp losses.cpp module.cpp optimizer.cpp
    optimizers.cpp safetensors.cpp safetensors_header.cpp state_dict.cpp stateless.cpp
    data_parallel.cpp
  ABOVE keyrail_layer_capture
  USES nlohmann_json::nlohmann_json)
