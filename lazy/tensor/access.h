#pragma once

#include <utility>

#include "lazy/tensor/node.h"
#include "lazy/tensor/op_scope.h"
#include "lazy/tensor/tensor_impl.h"
#include "tenuto/scalar.h"
#include "tenuto/sym_int.h"
#include "tenuto/tensor.h"

namespace tenuto::lazy {

// The way between the public handles and what they point to.
struct Access {
  // Needs a TENUTO_OP in scope, to name in the error for an undefined tensor.
  static TensorImpl& Impl(const Tensor& tensor) {
    if (tensor.impl_ == nullptr) Fail("a tensor is undefined");
    return *tensor.impl_;
  }
  // Takes over the reference.
  static Tensor Wrap(TensorImpl* impl) {
    Tensor tensor;
    tensor.impl_ = impl;
    return tensor;
  }
  static Tensor Hold(TensorImpl& impl) {
    impl.Retain();
    return Wrap(&impl);
  }
  static Tensor NewBase(NodeRef value) { return Wrap(new TensorImpl(std::move(value))); }

  // Null for a plain integer.
  static Node* NodeIn(const SymInt& size) { return size.node_; }
  static NodeRef ToNode(const SymInt& size) {
    return size.node_ != nullptr ? NodeRef(size.node_) : NewInteger(prim::integer, size.value_);
  }
  static ir::Expr ToExpr(const SymInt& size) {
    return size.node_ != nullptr ? size.node_->type.size : size.value_;
  }
  static SymInt Wrap(NodeRef node) {
    SymInt size;
    size.node_ = node.release();
    return size;
  }

  static const SymInt& Integer(const Scalar& scalar) { return scalar.integer_; }
  static double Real(const Scalar& scalar) { return scalar.real_; }
};

}  // namespace tenuto::lazy
