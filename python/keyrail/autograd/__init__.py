"""Gradients: computing them, defining them, and finding out what is wrong with them."""

from keyrail.autograd import forward_ad as forward_ad
from keyrail.autograd._debugging import detect_anomaly as detect_anomaly
from keyrail.autograd._debugging import gradcheck as gradcheck
from keyrail.autograd._debugging import gradgradcheck as gradgradcheck
from keyrail.autograd._debugging import to_graphviz as to_graphviz
from keyrail.autograd._function import Context as Context
from keyrail.autograd._function import Function as Function
from keyrail.autograd._passes import backward as backward
from keyrail.autograd._passes import enable_grad as enable_grad
from keyrail.autograd._passes import grad as grad
from keyrail.autograd._passes import no_grad as no_grad
from keyrail.autograd._saving import checkpoint as checkpoint
from keyrail.autograd._saving import saved_tensors_hooks as saved_tensors_hooks
