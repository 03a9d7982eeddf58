keyrail_add_layer(capture
  SOURCES
    capture.cpp describe.cpp eager_peak.cpp fragment.cpp function.cpp plan.cpp record.cpp recorder.cpp
    replay.cpp unplanned.cpp
    planning/access.cpp planning/arena.cpp planning/assembly.cpp planning/dependencies.cpp
    planning/fusion.cpp planning/loop.cpp planning/node.cpp planning/rewrites.cpp
  ABOVE keyrail_layer_autograd)
