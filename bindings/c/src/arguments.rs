//! Checked readings of the caller's pointers.
//!
//! Each `unsafe` function here, and each that calls one, relies on the header's contract: a pointer
//! that is not null is valid for its type and length during the call, and overlaps none that is
//! written.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use crate::encoding;
use crate::error::{Failure, guarded, mw_error, mw_error_kind};

/// Bytes that need no final NUL.
#[repr(C)]
pub struct mw_bytes {
    pub data: *const c_char,
    pub length: usize,
}

pub fn required<T>(pointer: Option<T>, name: &str) -> Result<T, Failure> {
    pointer.ok_or_else(|| Failure::new(mw_error_kind::MW_ERROR_NULL, format!("`{name}` is null")))
}

/// Runs the body of an exported function that has a result. It runs only if there is a place for
/// the result, so that a refused call has no effect.
pub fn give<T>(
    place: Option<&mut MaybeUninit<T>>,
    name: &str,
    make: impl FnOnce() -> Result<T, Failure>,
) -> *mut mw_error {
    guarded(|| {
        required(place, name)?.write(make()?);
        Ok(())
    })
}

fn checked<T>(data: *mut T, length: usize, name: &str) -> Result<NonNull<[T]>, Failure> {
    let data = if length == 0 { NonNull::dangling() } else { required(NonNull::new(data), name)? };
    if !data.is_aligned() {
        return Err(Failure::argument(format!("`{name}` is not aligned for its type")));
    }
    if length > isize::MAX as usize / size_of::<T>() {
        return Err(Failure::argument(format!("`{name}` cannot have {length} elements")));
    }
    Ok(NonNull::slice_from_raw_parts(data, length))
}

pub unsafe fn array<'a, T>(data: *const T, length: usize, name: &str) -> Result<&'a [T], Failure> {
    // SAFETY: it is aligned and not null, and the caller vouches for its elements.
    Ok(unsafe { checked(data.cast_mut(), length, name)?.as_ref() })
}

pub unsafe fn array_mut<'a, T>(
    data: *mut T,
    length: usize,
    name: &str,
) -> Result<&'a mut [T], Failure> {
    // SAFETY: the same, and the caller vouches that nothing else refers to them.
    Ok(unsafe { checked(data, length, name)?.as_mut() })
}

/// An array for which null, with no length, stands for the default.
pub unsafe fn optional_array<T: Clone>(
    data: *const T,
    length: usize,
    name: &str,
) -> Result<Option<Vec<T>>, Failure> {
    // SAFETY: the caller vouches for `length` elements.
    let items = unsafe { array(data, length, name) }?;
    Ok((!data.is_null()).then(|| items.to_vec()))
}

fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str, Failure> {
    str::from_utf8(bytes).map_err(|error| {
        Failure::argument(format!("`{name}` is not UTF-8 at byte {}", error.valid_up_to()))
    })
}

pub unsafe fn text<'a>(data: *const c_char, length: usize, name: &str) -> Result<&'a str, Failure> {
    // SAFETY: the caller vouches for `length` elements.
    utf8(unsafe { array(data.cast(), length, name) }?, name)
}

/// The content of a file: UTF-8, or UTF-16 with a byte order mark.
pub unsafe fn source<'a>(
    data: *const c_char,
    length: usize,
    name: &str,
) -> Result<Cow<'a, str>, Failure> {
    // SAFETY: the caller vouches for `length` elements.
    let bytes = unsafe { array(data.cast(), length, name) }?;
    encoding::decode(bytes).map_err(|cause| Failure::argument(format!("`{name}`: {cause}")))
}

/// A string that ends in NUL.
pub unsafe fn string<'a>(data: *const c_char, name: &str) -> Result<&'a str, Failure> {
    required(NonNull::new(data.cast_mut()), name)?;
    // SAFETY: it is not null, and the caller vouches for the NUL.
    utf8(unsafe { CStr::from_ptr(data) }.to_bytes(), name)
}

/// A value given by its name, or by null for the default.
pub unsafe fn named<T: std::str::FromStr<Err: ToString>>(
    data: *const c_char,
    name: &str,
) -> Result<Option<T>, Failure> {
    if data.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller vouches for the NUL.
    let parsed = unsafe { string(data, name) }?.parse();
    parsed.map(Some).map_err(|error: T::Err| Failure::argument(error.to_string()))
}
