//! Masking logits that lie in the CPU's memory.

use maskwright::MatchError;
use pyo3::prelude::*;

use crate::arguments::refusal;
use crate::buffer::{Element, Matrix, with_matrix};

/// Fewer logits are masked in less time than it may take to get the GIL back.
const DETACH_LOGITS: usize = 1 << 20;

/// `maskwright.apply_mask` for buffers. With `is_bfloat16`, the logits are int16 that hold the bits.
#[pyfunction]
pub fn apply_mask(
    logits: &Bound<'_, PyAny>,
    mask: &Bound<'_, PyAny>,
    is_bfloat16: bool,
) -> PyResult<()> {
    let py = logits.py();
    with_matrix(mask, "mask", |mask| {
        with_matrix(logits, "logits", |logits| {
            check_pair(&logits, &mask)?;
            if logits.holds::<f32>(b"f") {
                apply(py, logits, &mask, maskwright::apply_mask)
            } else if logits.holds::<u16>(b"e") {
                apply(py, logits, &mask, maskwright::apply_mask_f16)
            } else if is_bfloat16 && logits.holds::<u16>(b"h") {
                apply(py, logits, &mask, maskwright::apply_mask_bf16)
            } else {
                Err(refusal("logits must have the dtype float32, float16 or bfloat16"))
            }
        })
    })
}

fn check_pair(logits: &Matrix<'_>, mask: &Matrix<'_>) -> PyResult<()> {
    mask.check_mask(1)?;
    if logits.rows() != mask.rows() {
        let (logits, mask) = (logits.rows(), mask.rows());
        return Err(refusal(format!("logits has {logits} rows, and mask has {mask}")));
    }
    let (logits, mask) = (logits.extent(), mask.extent());
    if logits.start < mask.end && mask.start < logits.end {
        return Err(refusal("logits and mask share memory"));
    }
    Ok(())
}

fn apply<T: Element>(
    py: Python<'_>,
    mut logits: Matrix<'_>,
    mask: &Matrix<'_>,
    apply_row: fn(&mut [T], &[u32]) -> Result<(), MatchError>,
) -> PyResult<()> {
    let is_large = logits.rows() * logits.columns() >= DETACH_LOGITS;
    let mut work = || {
        (0..mask.rows()).try_for_each(|row| {
            apply_row(logits.row_mut(row)?, mask.row(row)?)
                .map_err(|error| refusal(format!("logits is narrower than mask: {error}")))
        })
    };
    if is_large { py.detach(work) } else { work() }
}
