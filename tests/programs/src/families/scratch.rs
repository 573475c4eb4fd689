//! Memory of a thread's own in any address space. A kernel that uses it may have only one block.

use crate::kernel::{Kernel, THREADS, Value};
use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Global in even threads and shared in odd ones, so that the compiler can't infer it.
    Generic,
    Global,
    Shared,
    Local,
}

pub const SPACES: [Space; 4] = [Space::Generic, Space::Global, Space::Shared, Space::Local];

impl Space {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Kernel {
    /// At least `size` bytes, aligned to 32.
    pub fn scratch(&mut self, space: Space, size: u32) -> Value {
        let (area, generic) = (Type::Int(8).array(size.next_multiple_of(32)), Type::Pointer(0));
        let number = match space {
            Space::Global => 1,
            Space::Shared => 3,
            Space::Local => {
                let slot = self.slot(&area, 32);
                return self.cast("addrspacecast", &slot, &Type::Pointer(5));
            }
            Space::Generic => {
                let [even, odd] = [Space::Global, Space::Shared].map(|space| {
                    let pointer = self.scratch(space, size);
                    self.cast("addrspacecast", &pointer, &generic)
                });
                let is_odd = self.emit(&Type::Int(1), "trunc i32 %thread to i1");
                return self.emit(&generic, format!("select {is_odd}, {odd}, {even}"));
            }
        };
        let (name, pointer) = (self.fresh(&format!("@{}_scratch", self.name)), Type::Pointer(number));
        self.globals += &format!("{name} = internal addrspace({number}) global [{THREADS} x {area}] undef, align 32\n");
        self.emit(&pointer, format!("getelementptr inbounds {area}, {pointer} {name}, i32 %thread"))
    }

    /// A loop that copies single bytes, and so relies on none of what is under test.
    pub fn copy_bytes(&mut self, to: &Value, from: &Value, count: u32) {
        let name = self.fresh("copy");
        self.line(format!("br label %{name}.before"));
        self.label(format!("{name}.before"));
        self.line(format!("br label %{name}"));
        self.label(&name);
        let index = self.emit(&Type::Int(32), format!("phi i32 [ 0, %{name}.before ], [ %{name}.next, %{name} ]"));
        let (source, target) = (self.offset(from, &index), self.offset(to, &index));
        let byte = self.load(&Type::Int(8), &source, 1);
        self.line(format!("store {byte}, {target}, align 1"));
        self.line(format!("%{name}.next = add {index}, 1"));
        self.line(format!("%{name}.done = icmp eq i32 %{name}.next, {count}"));
        self.line(format!("br i1 %{name}.done, label %{name}.after, label %{name}"));
        self.label(format!("{name}.after"));
    }

    /// Scratch memory that starts as a copy of a new input.
    pub fn scratch_input(&mut self, space: Space, ty: &Type) -> Value {
        let (scratch, input) = (self.scratch(space, ty.bytes()), self.input_place(ty));
        self.copy_bytes(&scratch, &input, ty.bytes());
        scratch
    }

    /// Makes the bytes at `from` a new result.
    pub fn memory_result(&mut self, label: &str, ty: &Type, from: &Value) {
        let place = self.result_place(label, ty, crate::case::Leeway::Exact);
        self.copy_bytes(&place, from, ty.bytes());
    }
}
