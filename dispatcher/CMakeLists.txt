keyrail_add_layer(dispatcher
  SOURCES
    backend.cpp boxed_call.cpp cpu_fallback.cpp detours.cpp lowering.cpp mode.cpp observer.cpp
    operator.cpp overlap.cpp prune.cpp registry.cpp route.cpp schema.cpp simplify.cpp tracing.cpp
  ABOVE keyrail_layer_plugins)
keyrail_optimize_fully(keyrail_layer_dispatcher)
