;; A contract whose one function, `run`, takes a Vec of operations and performs them in order.
;; An operation is a Vec of its code and its arguments; recorder.py gives the codes.
;; `run` returns a Vec of what each operation gave.
;; contract.wasm is this file, as `wasm-tools parse` assembles it.
(module
  (import "v" "_" (func $vec_new (result i64)))
  (import "v" "1" (func $vec_get (param i64 i64) (result i64)))
  (import "v" "3" (func $vec_len (param i64) (result i64)))
  (import "v" "6" (func $vec_push (param i64 i64) (result i64)))
  (import "l" "_" (func $put (param i64 i64 i64) (result i64)))
  (import "l" "0" (func $has (param i64 i64) (result i64)))
  (import "l" "1" (func $get (param i64 i64) (result i64)))
  (import "l" "2" (func $remove (param i64 i64) (result i64)))
  (import "l" "7" (func $extend (param i64 i64 i64 i64) (result i64)))
  (import "l" "8" (func $extend_instance (param i64 i64) (result i64)))
  (import "l" "f" (func $limited (param i64 i64 i64 i64 i64) (result i64)))
  (import "l" "g" (func $limited_instance (param i64 i64 i64 i64 i64) (result i64)))
  (import "d" "_" (func $call (param i64 i64 i64) (result i64)))
  (import "a" "0" (func $require_auth (param i64) (result i64)))
  (import "x" "1" (func $publish (param i64 i64) (result i64)))
  (import "x" "7" (func $this (result i64)))

  (global $op (mut i64) (i64.const 0))

  ;; A u32 `Val` holds its number in the upper half, above the tag 4.
  (func $u32 (param i64) (result i64)
    (i64.or (i64.shl (local.get 0) (i64.const 32)) (i64.const 4)))
  (func $number (param i64) (result i64) (i64.shr_u (local.get 0) (i64.const 32)))
  (func $arg (param i64) (result i64) (call $vec_get (global.get $op) (call $u32 (local.get 0))))
  (func $a (result i64) (call $arg (i64.const 1)))
  (func $b (result i64) (call $arg (i64.const 2)))
  (func $c (result i64) (call $arg (i64.const 3)))
  (func $d (result i64) (call $arg (i64.const 4)))
  (func $e (result i64) (call $arg (i64.const 5)))
  (func $tier (result i64) (call $number (call $a)))

  (func $perform (result i64)
    block block block block block block block block block block block block
      (br_table 0 1 2 3 4 5 6 7 8 9 10 11 (i32.wrap_i64 (call $number (call $arg (i64.const 0)))))
    end ;; As in the SDK, `get` asks first, and gives Void for an absent key.
      (return (if (result i64) (i64.eqz (call $has (call $b) (call $tier)))
        (then (i64.const 2))
        (else (call $get (call $b) (call $tier)))))
    end (return (call $has (call $b) (call $tier)))
    end (return (call $put (call $b) (call $c) (call $tier)))
    end (return (call $remove (call $b) (call $tier)))
    end (return (call $extend (call $b) (call $tier) (call $c) (call $d)))
    end (return (call $extend_instance (call $a) (call $b)))
    end (return (call $limited (call $b) (call $tier) (call $c) (call $d) (call $e)))
    end (return (call $limited_instance (call $this) (i64.const 0) (call $a) (call $b) (call $c)))
    end (return (call $call (call $a) (call $b) (call $c)))
    end (return (call $require_auth (call $a)))
    end (return (call $publish (call $a) (call $b)))
    end unreachable)

  (func (export "run") (param $ops i64) (result i64) (local $index i64) (local $results i64)
    (local.set $results (call $vec_new))
    (block $done (loop $next
      (br_if $done (i64.eq (call $u32 (local.get $index)) (call $vec_len (local.get $ops))))
      (global.set $op (call $vec_get (local.get $ops) (call $u32 (local.get $index))))
      (local.set $results (call $vec_push (local.get $results) (call $perform)))
      (local.set $index (i64.add (local.get $index) (i64.const 1)))
      (br $next)))
    (local.get $results))

  ;; Interface version: protocol 26, the first with both forms of extension.
  (@custom "contractenvmetav0" "\00\00\00\00\00\00\00\1a\00\00\00\00"))
