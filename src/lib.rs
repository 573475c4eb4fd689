//! A compiler from LLVM IR to NVIDIA PTX.
