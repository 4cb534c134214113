//! Checked access to the memory of arrays and tensors. All of the binding's `unsafe` is here.

use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;
use std::ops::Range;

use pyo3::prelude::*;
use pyo3::{ffi, intern};

use crate::arguments::refusal;

/// A type for which every bit pattern is a value.
pub trait Element: Send + Sync {}
impl Element for u16 {}
impl Element for u32 {}
impl Element for f32 {}

/// The `struct` codes of integers. Their size is checked apart.
const INTEGERS: &[u8] = b"iIlL";

/// The layout of a buffer with one or two dimensions, whose rows are contiguous and aligned.
#[derive(Clone, Copy)]
struct Layout {
    address: usize,
    rows: usize,
    columns: usize,
    row_stride: isize,
    item_size: usize,
    /// The `struct` code of the items, or 0 if they are not plain and in native byte order.
    code: u8,
    is_writable: bool,
}

/// A buffer that stays exported for `'a`.
pub struct Matrix<'a> {
    name: &'static str,
    layout: &'a Layout,
}

/// Exports `object` for the length of `work`. pyo3's `PyBuffer` would allocate, and attach to the
/// interpreter once more, on a path where every nanosecond shows.
#[inline]
pub fn with_matrix<R>(
    object: &Bound<'_, PyAny>,
    name: &'static str,
    work: impl FnOnce(Matrix<'_>) -> PyResult<R>,
) -> PyResult<R> {
    struct Export<'a>(&'a mut ffi::Py_buffer);

    impl Drop for Export<'_> {
        fn drop(&mut self) {
            // SAFETY: the view was filled once, and the thread is attached outside of `work`.
            unsafe { ffi::PyBuffer_Release(self.0) }
        }
    }

    const FLAGS: c_int = ffi::PyBUF_STRIDES | ffi::PyBUF_FORMAT;
    let mut view = MaybeUninit::uninit();
    // SAFETY: the object is alive, and the view, which may point into itself, never moves.
    if unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), view.as_mut_ptr(), FLAGS) } != 0 {
        let cause = PyErr::fetch(object.py());
        return Err(refusal(format!("{name} must be an array: {}", cause.value(object.py()))));
    }
    // SAFETY: a successful export fills the view.
    let export = Export(unsafe { view.assume_init_mut() });
    let layout = Layout::of(export.0).map_err(|rule| refusal(format!("{name} must {rule}")))?;
    work(Matrix { name, layout: &layout })
}

impl Layout {
    #[inline]
    fn of(view: &ffi::Py_buffer) -> Result<Self, &'static str> {
        if !matches!(view.ndim, 1 | 2) || view.shape.is_null() || view.format.is_null() {
            return Err("have one or two dimensions");
        }
        let last = view.ndim as usize - 1;
        // SAFETY: `shape` has `ndim` entries, and `format` is a C string.
        let (first, columns, format) =
            unsafe { (*view.shape, *view.shape.add(last), CStr::from_ptr(view.format)) };
        let (row_stride, stride) = match view.strides.is_null() {
            true => (columns * view.itemsize, view.itemsize),
            // SAFETY: `strides` has `ndim` entries.
            false => unsafe { (*view.strides, *view.strides.add(last)) },
        };
        let rows = if last == 0 { 1 } else { first };
        if columns > 1 && stride != view.itemsize
            || rows > 1 && row_stride.abs() < columns * view.itemsize
        {
            return Err("have contiguous rows that do not overlap");
        }
        let code = match *format.to_bytes() {
            [code] | [b'@' | b'=', code] => code,
            [b'<', code] if cfg!(target_endian = "little") => code,
            _ => 0,
        };
        Ok(Self {
            address: view.buf.expose_provenance(),
            rows: rows as usize,
            columns: columns as usize,
            row_stride,
            item_size: view.itemsize as usize,
            code,
            is_writable: view.readonly == 0,
        })
    }
}

impl Matrix<'_> {
    pub fn rows(&self) -> usize {
        self.layout.rows
    }

    pub fn columns(&self) -> usize {
        self.layout.columns
    }

    /// Whether the items have the size of `T`, and one of these `struct` codes.
    #[inline]
    pub fn holds<T>(&self, codes: &[u8]) -> bool {
        self.layout.item_size == size_of::<T>() && codes.contains(&self.layout.code)
    }

    /// Refuses what is not a mask with at least `words` words in a row.
    #[inline]
    pub fn check_mask(&self, words: usize) -> PyResult<()> {
        if !self.holds::<u32>(INTEGERS) {
            return Err(refusal("mask must have the dtype int32"));
        }
        if self.columns() < words {
            let given = self.columns();
            return Err(refusal(format!("mask has rows of {given} words, and {words} are needed")));
        }
        Ok(())
    }

    /// The addresses from the first byte of the buffer to its last.
    pub fn extent(&self) -> Range<usize> {
        let Layout { address, rows, columns, row_stride, item_size, .. } = *self.layout;
        let last = address.wrapping_add_signed(rows.saturating_sub(1) as isize * row_stride);
        address.min(last)..address.max(last) + columns * item_size
    }

    #[inline]
    pub fn row<T: Element>(&self, row: usize) -> PyResult<&[T]> {
        // SAFETY: `start` vouches for one row, which stays exported while `self` is borrowed.
        Ok(unsafe { std::slice::from_raw_parts(self.start(row)?, self.columns()) })
    }

    #[inline]
    pub fn row_mut<T: Element>(&mut self, row: usize) -> PyResult<&mut [T]> {
        self.check_writable()?;
        // SAFETY: as in `row`; the buffer is writable, and `self` is borrowed exclusively.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.start(row)?, self.columns()) })
    }

    pub fn rows_mut<T: Element + 'static>(&mut self) -> impl Iterator<Item = PyResult<&mut [T]>> {
        (0..self.rows()).map(|row| {
            self.check_writable()?;
            // SAFETY: as in `row_mut`; each row is given once, and no two of a layout overlap.
            Ok(unsafe { std::slice::from_raw_parts_mut(self.start(row)?, self.columns()) })
        })
    }

    #[inline]
    fn check_writable(&self) -> PyResult<()> {
        match self.layout.is_writable {
            true => Ok(()),
            false => Err(refusal(format!("{} is read-only", self.name))),
        }
    }

    /// An aligned pointer to `columns` items of `T` inside the buffer.
    #[inline]
    fn start<T>(&self, row: usize) -> PyResult<*mut T> {
        let Self { name, layout: Layout { address, rows, row_stride, item_size, .. } } = self;
        if row >= *rows {
            return Err(refusal(format!("{name} has {rows} rows, so there is no row {row}")));
        }
        let address = address.wrapping_add_signed(row as isize * row_stride);
        let start = std::ptr::with_exposed_provenance_mut::<T>(address);
        if start.is_null() || !start.is_aligned() || *item_size != size_of::<T>() {
            return Err(refusal(format!("{name} is not aligned for its dtype")));
        }
        Ok(start)
    }
}

/// Opens masks, and remembers the last torch tensor: tensors lack the buffer protocol, and making
/// a numpy view of one takes longer than a mask does.
#[derive(Default)]
pub struct MaskOpener(Option<TensorView>);

struct TensorView {
    tensor: Py<PyAny>,
    /// Keeps the storage alive, and keeps torch from resizing it.
    _array: Py<PyAny>,
    layout: Layout,
}

impl MaskOpener {
    #[inline]
    pub fn open<R>(
        &mut self,
        mask: &Bound<'_, PyAny>,
        work: impl FnOnce(Matrix<'_>) -> PyResult<R>,
    ) -> PyResult<R> {
        // SAFETY: the object is alive.
        if unsafe { ffi::PyObject_CheckBuffer(mask.as_ptr()) } != 0 {
            return with_matrix(mask, "mask", work);
        }
        let view = match self.0.take() {
            Some(view) if view.is_current(mask)? => view,
            _ => TensorView::of(mask)?,
        };
        work(Matrix { name: "mask", layout: &self.0.insert(view).layout })
    }
}

impl TensorView {
    fn of(tensor: &Bound<'_, PyAny>) -> PyResult<Self> {
        let array = tensor.py().import("maskwright._masks")?.call_method1("as_array", (tensor,))?;
        let layout = with_matrix(&array, "mask", |matrix| Ok(*matrix.layout))?;
        Ok(Self { tensor: tensor.clone().unbind(), _array: array.unbind(), layout })
    }

    /// `set_` and `share_memory_` move a tensor's data, so its address is asked for each time.
    #[inline]
    fn is_current(&self, tensor: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(tensor.is(&self.tensor)
            && tensor.call_method0(intern!(tensor.py(), "data_ptr"))?.extract::<usize>()?
                == self.layout.address)
    }
}
