//! Engine methods that are called so often that the `godot` crate's checks, or a call by name, would take most of the time.

use godot::prelude::*;
use godot::sys;

#[derive(Clone, Copy)]
pub struct Method(sys::GDExtensionMethodBindPtr);

const _: () = assert!(size_of::<real>() == size_of::<f32>());

impl Method {
    /// `hash` is that of its signature in Godot's API.
    pub fn find(class: &str, name: &str, hash: i64) -> Self {
        let names = [class, name].map(StringName::from);
        let find = sys::interface_fn!(classdb_get_method_bind);
        // SAFETY: Both names outlive the call.
        let method = unsafe { find(names[0].string_sys(), names[1].string_sys(), hash) };
        assert!(!method.is_null(), "every Godot 4 has {class}.{name}");
        Self(method)
    }

    /// # Safety
    ///
    /// The node is alive and of the method's class, and the pointers are to values of the types in its signature.
    pub unsafe fn call(
        self,
        node: &Gd<Node3D>,
        arguments: &[sys::GDExtensionConstTypePtr],
        result: sys::GDExtensionTypePtr,
    ) {
        let call = sys::interface_fn!(object_method_bind_ptrcall);
        // SAFETY: The caller has seen to it.
        unsafe { call(self.0, node.obj_sys(), arguments.as_ptr(), result) }
    }
}
