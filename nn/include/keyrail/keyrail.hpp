// Everything that a program which uses Keyrail needs.
#pragma once

#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/checkpoint.hpp>
#include <keyrail/autograd/debugging.hpp>
#include <keyrail/autograd/forward.hpp>
#include <keyrail/autograd/function.hpp>
#include <keyrail/autograd/saved_tensor.hpp>
#include <keyrail/capture/capture.hpp>
#include <keyrail/core/error.hpp>
#include <keyrail/core/generator.hpp>
#include <keyrail/data/loader.hpp>
#include <keyrail/func/func.hpp>
#include <keyrail/nn/attention.hpp>
#include <keyrail/nn/checkpoint.hpp>
#include <keyrail/nn/data_parallel.hpp>
#include <keyrail/nn/functional_call.hpp>
#include <keyrail/nn/layers.hpp>
#include <keyrail/nn/losses.hpp>
#include <keyrail/nn/stateless.hpp>
#include <keyrail/ops/autocast.hpp>
#include <keyrail/ops/ops.hpp>
#include <keyrail/optim/optimizers.hpp>
#include <keyrail/plugins/plugins.hpp>
#include <keyrail/plugins/settings.hpp>
