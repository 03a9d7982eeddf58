// Everything that a program which uses Keyrail needs.
#pragma once

#include <keyrail/autograd/autograd.hpp>
#include <keyrail/capture/capture.hpp>
#include <keyrail/core/error.hpp>
#include <keyrail/core/generator.hpp>
#include <keyrail/data/loader.hpp>
#include <keyrail/nn/attention.hpp>
#include <keyrail/nn/checkpoint.hpp>
#include <keyrail/nn/layers.hpp>
#include <keyrail/nn/losses.hpp>
#include <keyrail/nn/stateless.hpp>
#include <keyrail/ops/ops.hpp>
#include <keyrail/optim/optimizers.hpp>
#include <keyrail/plugins/plugins.hpp>
#include <keyrail/plugins/settings.hpp>
