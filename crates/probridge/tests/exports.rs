//! Each type that a public item holds can be named through the front door. These fail by not compiling.

use probridge::driver::{Delivery, DriverError, Verified};
use probridge::{
    Attention, AttentionCode, ChangeKind, ConfigError, Connector, DriverStatus, Error,
    InvalidReport, JobId, JobRecord, JobStatus, ModelChoice, Need, NextAction, Problem, Refused,
    ReportStatus, RootError, Settings, State, Surface, Target, Timestamp, TooLong, WorkspaceRoot,
};

const _: fn(JobStatus, Attention, JobRecord, DriverStatus, Settings) =
    |job, attention, record, driver, settings| {
        let _: (JobId, State, NextAction, WorkspaceRoot) =
            (job.job_id, job.state, job.next, job.workspace);
        let _: (Option<Verified>, Option<ReportStatus>) = (job.verified, job.report_status);
        let _: (AttentionCode, Timestamp) = (attention.code, attention.since);
        let _: fn(Need) -> AttentionCode = AttentionCode::Need;
        let _: (ChangeKind, Delivery) = (record.changed_files[0].kind, driver.delivery);
        let _: (Connector, Surface) = (settings.target.connector, settings.target.surface);
        let _: fn(&Target, &ModelChoice) -> Target = Target::with;
    };

const _: fn(ConfigError) -> Error = Error::Config;
const _: fn(RootError) -> Error = Error::Root;
const _: fn(DriverError) -> Error = Error::Driver;
const _: fn(Refused) -> Error = Error::Refused;
const _: fn(Problem) -> Error = Error::Other;
const _: fn(TooLong) -> Error = Error::MessageTooLong;
const _: fn(InvalidReport) -> Error = Error::InvalidReport;

#[cfg(feature = "daemon")]
const _: fn(probridge::daemon::Build) -> probridge::daemon::Version = |build| build.version;
#[cfg(feature = "connector")]
const _: fn(probridge::StateDir) -> probridge::connector::Connector =
    probridge::connector::Connector::new;
