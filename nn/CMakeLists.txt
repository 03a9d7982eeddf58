find_package(nlohmann_json 3.11 REQUIRED)

keyrail_add_layer(nn
  SOURCES
    atomic_file.cpp attention.cpp checkpoint.cpp clipping.cpp convolution.cpp functional_call.cpp
    layers.cpp loader.cpp losses.cpp module.cpp normalization.cpp optimizer.cpp optimizers.cpp
    pooling.cpp recurrent.cpp resampling.cpp safetensors.cpp safetensors_header.cpp schedules.cpp
    data_parallel.cpp state_dict.cpp stateless.cpp
  ABOVE keyrail_layer_capture
  USES nlohmann_json::nlohmann_json)
