#include "views.hpp"

#include "formulas/formulas.hpp"

namespace keyrail::autograd {

Tensor same_view(const Tensor& whole, const Window& base, const Window& view) {
  const Tensor source = base.is_complex && !view.is_complex ? view_as_real(whole) : whole;
  const Geometry wanted = view.beside(base);
  const Tensor part =
      source.as_strided(wanted.sizes, wanted.strides,
                        source.storage_offset() + wanted.offset - base.beside(view).offset);
  return view.is_complex && !base.is_complex ? view_as_complex(part) : part;
}

Tensor view_gradient(const Tensor& grad, const Window& base, const Window& view) {
  const Tensor whole =
      strided_gradient(view.is_complex && !base.is_complex ? view_as_real(grad) : grad,
                       base.beside(view), view.beside(base));
  return base.is_complex && !view.is_complex ? _from_parts(whole) : whole;
}

}  // namespace keyrail::autograd
