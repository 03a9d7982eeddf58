#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 8) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Arguments { Floats target; Floats addend; };

void main() { target.at[gl_LocalInvocationID.x] += addend.at[gl_LocalInvocationID.x]; }
