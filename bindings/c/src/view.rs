//! Results that C reads as plain structs and frees with one call.

use std::any::Any;
use std::ffi::{CString, c_char};
use std::ptr::{self, NonNull};

use crate::arguments::mw_bytes;

/// The strings and arrays that a view points to.
#[derive(Default)]
pub struct Storage(Vec<Box<dyn Any>>);

impl Storage {
    pub fn array<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let start = items.as_ptr();
        self.0.push(Box::new(items));
        start
    }

    /// A NUL in the text is written as `\0`, so that it hides nothing after it.
    pub fn string(&mut self, text: &str) -> *const c_char {
        let text = CString::new(text.replace('\0', "\\0")).unwrap_or_default();
        self.array(text.into_bytes_with_nul()).cast()
    }

    /// The whole text, with a NUL after it that is not counted.
    pub fn bytes(&mut self, text: &str) -> mw_bytes {
        mw_bytes { data: self.array([text.as_bytes(), &[0]].concat()).cast(), length: text.len() }
    }

    pub fn optional_string(&mut self, text: Option<&str>) -> *const c_char {
        text.map_or(ptr::null(), |text| self.string(text))
    }
}

/// cbindgen:ignore
#[repr(C)]
struct Owned<T>(T, Storage);

pub fn new<T>(make: impl FnOnce(&mut Storage) -> T) -> *mut T {
    let mut storage = Storage::default();
    Box::into_raw(Box::new(Owned(make(&mut storage), storage))).cast()
}

/// `view` must be null, or come from [`new`] and be freed only once.
pub unsafe fn free<T>(view: *mut T) {
    // SAFETY: the view is the first field of a boxed `Owned`, which has C's layout.
    drop(NonNull::new(view).map(|view| unsafe { Box::from_raw(view.cast::<Owned<T>>().as_ptr()) }));
}
