// What no later pass could make sense of.

// RUN: smalti-opt %s --tile-simplify --verify-diagnostics --split-input-file

module attributes {smalti.arch = "sm_90"} {
  // expected-error @+1 {{a tile kernel is one block, and returns nothing}}
  func.func @result(%n: i32) -> i32 attributes {tile.kernel} {
    return %n : i32
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  // expected-error @+1 {{cannot take a parameter of type 'tensor<4xf32>'}}
  func.func @tile_parameter(%t: tensor<4xf32>) attributes {tile.kernel} {
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @other_region() attributes {tile.kernel} {
    // expected-error @+1 {{is not supported in a tile kernel}}
    scf.execute_region {
      scf.yield
    }
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @large() attributes {tile.kernel} {
    // expected-error @+1 {{from 1 to 1048576 scalars; this is 'tensor<2048x1024xi32>'}}
    %t = tile.iota : tensor<2048x1024xi32>
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @rank_zero() attributes {tile.kernel} {
    // expected-error @+1 {{a tile has one dimension or more}}
    %t = tile.iota : tensor<i32>
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @wide_scalar() attributes {tile.kernel} {
    // expected-error @+1 {{a scalar has up to 64 bits}}
    %wide = arith.constant 18446744073709551616 : i128
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  // expected-error @+1 {{is one block, and returns nothing}}
  func.func @f(%x: i32) attributes {tile.kernel} {
    tile.yield %x : i32
  }
}
