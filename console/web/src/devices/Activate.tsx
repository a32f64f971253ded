import { useLocation } from "preact-iso/router";
import { answer, api } from "../api/client";
import { link } from "../format/text";
import { ActionButton } from "../ui/Button";
import { close, FormDialog } from "../ui/Dialog";
import { useDraft } from "../ui/draft";
import { differing } from "../ui/edit";
import { CodeDialog, type Candidate } from "./activation";
import { blankProfile, profileEdit, ProfileFields } from "./Profile";

export function Activate({ code }: { code?: string }) {
  return <CodeDialog needs="operate" code={code} next={(candidate) => <Approval {...candidate} />} />;
}

function Approval({ code, device }: Candidate) {
  const profile = useDraft(blankProfile);
  const { route } = useLocation();
  async function approve() {
    await answer(api.POST("/activations", { body: { code, ...profileEdit(differing(blankProfile, profile.values)) } }));
    route(link`/devices/id/${device}`);
  }
  const deny = () => answer(api.POST("/activations/deny", { body: { code } })).then(close);
  return (
    <FormDialog title={`Enroll ${device}`} verb="Enroll" action={approve}>
      <div class="row apart">
        <p>
          Check that this is the id on the device, and give its housing unit. A replacement keeps what you leave empty.
        </p>
        <ActionButton action={deny} done={`the device ${device} is turned away`}>
          Turn it away
        </ActionButton>
      </div>
      <ProfileFields draft={profile} />
    </FormDialog>
  );
}
