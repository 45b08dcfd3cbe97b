//! `sleep`.

use guest_toolkit::prelude::*;

use crate::common::duration;

/// Wait for the sum of the TIMEs: seconds, or a number followed by s, m, h or d.
#[derive(Args)]
pub struct Sleep {
    #[operands(value = "TIME", required)]
    times: Vec<BString>,
}

impl Command for Sleep {
    async fn run(self, cx: &Context) -> Result {
        let times = self.times.iter().map(|text| duration::parse(text)).collect::<Result<Vec<_>>>()?;
        for time in times {
            cx.sleep(time).await;
        }
        Ok(())
    }
}
