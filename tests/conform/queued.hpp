// A backend on the reference's kernels that does nothing until it must, as a GPU may, and that can
// be given one fault by name in KEYRAIL_TEST_FAULT.
#pragma once

#include <keyrail/sdk/backend.hpp>

namespace queued {

namespace sdk = keyrail::sdk;

bool has_fault(std::string_view name);

/// These return kernels that run at once.
sdk::KernelPtr prepare_primitive(const kr_primitive& primitive);
sdk::KernelPtr prepare_softmax(const sdk::Call& call);

}  // namespace queued
