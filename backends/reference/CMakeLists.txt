keyrail_add_plugin(reference memory.cpp plugin.cpp primitives.cpp program.cpp)
