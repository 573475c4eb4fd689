; Each thread hashes one record of `length` 64-bit words to one of 1,000,003 buckets. The records' words are interleaved.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @hashing(ptr noalias readonly %words, ptr noalias %buckets, i32 %length) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %block_start = shl nuw nsw i32 %block, 8
  %record = add nuw nsw i32 %block_start, %thread
  %records = shl nuw nsw i32 %blocks, 8
  %first = getelementptr inbounds i64, ptr %words, i32 %record
  br label %absorb

absorb:
  %count = phi i32 [ 0, %entry ], [ %next_count, %absorb ]
  %at = phi ptr [ %first, %entry ], [ %next_at, %absorb ]
  %state = phi i64 [ 1, %entry ], [ %next_state, %absorb ]
  %word = load i64, ptr %at, align 8
  %mixed = xor i64 %state, %word
  %wide = zext i64 %mixed to i128
  %product = mul nuw i128 %wide, u0x9E3779B97F4A7C15
  %upper = lshr i128 %product, 64
  %low = trunc i128 %product to i64
  %high = trunc i128 %upper to i64
  %folded = xor i64 %low, %high
  %turned = call i64 @llvm.fshl.i64(i64 %state, i64 %state, i64 23)
  %next_state = add i64 %folded, %turned
  %next_at = getelementptr i64, ptr %at, i32 %records
  %next_count = add nuw nsw i32 %count, 1
  %is_done = icmp eq i32 %next_count, %length
  br i1 %is_done, label %done, label %absorb

done:
  %remainder = urem i64 %next_state, 1000003
  %bucket = trunc i64 %remainder to i32
  %bucket_at = getelementptr inbounds i32, ptr %buckets, i32 %record
  store i32 %bucket, ptr %bucket_at
  ret void
}

declare i64 @llvm.fshl.i64(i64, i64, i64)
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
