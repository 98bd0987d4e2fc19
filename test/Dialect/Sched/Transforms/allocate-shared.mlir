// What shares bytes of shared memory, and how deep a ring gets.

// RUN: smalti-opt %s --sched-allocate-shared --split-input-file --verify-diagnostics | FileCheck %s

#row = #sched.layout<256, register = [[1]], lane = [[2], [4], [8], [16], [32]], warp = [[64], [128]]>
#flat = #sched.layout<256, offset = [[1], [2], [4], [8], [16], [32], [64], [128]]>
#plan = #sched.plan<warps = 4>
!tile = tensor<256xf32, #row>
!buffer = !sched.buffer<f32, #flat>

module attributes {smalti.arch = "sm_90"} {
  // CHECK-LABEL: @apart
  // CHECK-SAME: sched.shared_bytes = 1024
  // CHECK-COUNT-2: sched.stage %arg0 {offset = 0 :
  func.func @apart(%t: !tile) attributes {sched.plan = #plan} {
    %a = sched.stage %t : !tile to !buffer
    %x = sched.read %a : !buffer to !tile
    %b = sched.stage %t : !tile to !buffer
    %y = sched.read %b : !buffer to !tile
    return
  }

  // CHECK-LABEL: @live_through_a_view
  // CHECK-SAME: sched.shared_bytes = 2048
  // CHECK: sched.stage %arg0 {offset = 0 :
  // CHECK: sched.stage %arg0 {offset = 1024 :
  func.func @live_through_a_view(%t: !tile) attributes {sched.plan = #plan} {
    %a = sched.stage %t : !tile to !buffer
    %v = sched.view %a : !buffer to !buffer
    %b = sched.stage %t : !tile to !buffer
    %x = sched.read %v : !buffer to !tile
    return
  }

  // CHECK-LABEL: @live_for_the_next_step
  // CHECK-SAME: sched.shared_bytes = 2048
  func.func @live_for_the_next_step(%t: !tile, %n: i32) attributes {sched.plan = #plan} {
    %a = sched.stage %t : !tile to !buffer
    scf.for %i = %n to %n step %n : i32 {
      %x = sched.read %a : !buffer to !tile
      %b = sched.stage %x : !tile to !buffer
    }
    return
  }

  // CHECK-LABEL: @roles_run_at_once
  // CHECK-SAME: sched.shared_bytes = 2048
  func.func @roles_run_at_once(%t: !tile) attributes {sched.plan = #plan} {
    sched.roles warps [4, 4] {
      %a = sched.stage %t : !tile to !buffer
    }, {
      %b = sched.stage %t : !tile to !buffer
    }
    return
  }
}

// -----

// A slot is 32 KiB, and a multiprocessor of sm_86 has 100.
!channel = !sched.channel<!sched.buffer<f64, #sched.layout<4096, offset = [
    [1], [2], [4], [8], [16], [32], [64], [128], [256], [512], [1024], [2048]]>>>

module attributes {smalti.arch = "sm_86"} {
  // CHECK-LABEL: @as_deep_as_fits
  // CHECK: sched.channel stages 3 {barriers = 98304 : i32, offset = 0 : i32}
  func.func @as_deep_as_fits() attributes {sched.plan = #sched.plan<warps = 4>} {
    %c = sched.channel stages 8 : !channel
    return
  }

  // CHECK-LABEL: @no_deeper_than_asked
  // CHECK: sched.channel stages 2
  func.func @no_deeper_than_asked() attributes {sched.plan = #sched.plan<warps = 4>} {
    %c = sched.channel stages 2 : !channel
    return
  }

  // CHECK-LABEL: @room_for_another_block
  // CHECK: sched.channel stages 1
  func.func @room_for_another_block() attributes {sched.plan = #sched.plan<warps = 4, blocks = 2>} {
    %c = sched.channel stages 8 : !channel
    return
  }
}

// -----

!channel = !sched.channel<!sched.buffer<f64, #sched.layout<4096, offset = [
    [1], [2], [4], [8], [16], [32], [64], [128], [256], [512], [1024], [2048]]>>>

module attributes {smalti.arch = "sm_86"} {
  func.func @too_large() attributes {sched.plan = #sched.plan<warps = 4>} {
    // expected-error @+1 {{most of all for this tile, and sm_86 has 101376; use smaller tiles}}
    %c = sched.channel stages 4 {min_stages = 4 : i32} : !channel
    return
  }
}
