// RUN: smalti-opt %s --convert-simt-to-host --verify-diagnostics

func.func @tile() {
  // expected-error @below {{which a thread cannot hold}}
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %y = simt.float_op exp2 %x flush : tensor<4xf32>
  return
}
